# frozen_string_literal: true

# Loaded by each Ruby that a check starts. It reports the results of minitest, test-unit and RSpec.
# It requires nothing, not even json: that would activate a gem before Bundler has chosen its version.

module LizaProbe
  # What Liza asked for. See runners/ruby_probe.py.
  module Request
    def self.list(name)
      path = File.join(__dir__, "ruby_#{name}")
      File.read(path, encoding: "UTF-8").split("\0") if File.exist?(path)
    end

    CHECKOUT = File.join(File.realpath(list("checkout").first), "")
    TEST_FILES = list("test_files")
    ONLY = list("only")

    # The path in the repository, or nil for a file outside it.
    def self.relative(path)
      full = File.expand_path(path).dup.force_encoding("UTF-8")
      full.delete_prefix(CHECKOUT) if full.start_with?(CHECKOUT)
    end

    def self.wants?(file)
      ONLY.nil? || ONLY.include?(file)
    end
  end

  # One process's results. They are written at the end only, so that half a run cannot pass for a whole one.
  module Report
    Row = Struct.new(:name, :position, :outcome, :reason)
    FOLDER = __dir__
    @rows = []
    @running = nil
    @written = 0

    class << self
      # The runner's own object for the run. A test may start another run, whose results are not the suite's.
      attr_reader :running

      def start(run)
        Environment.restore
        Hooks::TRACE.disable
        @running ||= run
      end

      def about?(run)
        @running.equal?(run)
      end

      def written?
        @written.positive?
      end

      # `position` tells tests of the same name apart, in the order in which they were defined.
      def add(steps, outcome, reason = "", position = [])
        name = steps.map { |step| text(step) }.join("::").gsub(/:0x\h{8,}/, "")
        @rows << Row.new(name, position, outcome, text(reason).strip.lines.first(3).join)
      end

      def finish(runner)
        rows = @rows.group_by(&:name).values.flat_map { |namesakes| numbered(namesakes) }
        json = rows.map { |row| "[#{row.map { |field| quoted(field) }.join(",")}]" }.join(",")
        @written += 1
        IO.binwrite("#{FOLDER}/#{runner}-#{Process.pid}-#{@written}.json", "[#{json}]")
        @rows = []
        @running = nil
      end

      private

      def numbered(namesakes)
        positions = namesakes.map(&:position).uniq.sort
        namesakes.map do |row|
          number = positions.index(row.position) + 1
          [number == 1 ? row.name : "#{row.name} (#{number})", row.outcome, row.reason]
        end
      end

      def text(value)
        value.to_s.dup.force_encoding("UTF-8").scrub
      end

      def quoted(field)
        escaped = field.gsub(/["\\\x00-\x1f]/) { |character| format("\\u%04x", character.ord) }
        "\"#{escaped}\""
      end
    end
  end

  module Environment
    OPTION = / ?-r#{Regexp.escape(__FILE__)} ?/.freeze

    # Tests then see the user's RUBYOPT, and the programs that they start are not watched.
    def self.restore
      remove_option(ENV, "RUBYOPT")
      remove_option(ENV, "BUNDLER_ORIG_RUBYOPT")
      remove_option(::Bundler::ORIGINAL_ENV, "RUBYOPT") if defined?(::Bundler::ORIGINAL_ENV)
    end

    def self.remove_option(variables, name)
      return if variables.frozen? || !OPTION.match?(variables[name].to_s)

      rest = variables[name].gsub(OPTION, " ").strip
      if rest.empty?
        variables.delete(name)
      else
        variables[name] = rest
      end
    end
  end

  # A test belongs to the file whose loading defined it, even if a helper or a gem holds its code.
  module Origins
    TOP_LEVEL = ["<top (required)>", "<main>"].freeze
    Origin = Struct.new(:file, :number, :method_files)
    CLASSES = {}.compare_by_identity

    def self.loading_file
      frames = caller_locations.select { |frame| TOP_LEVEL.include?(frame.label) && frame.absolute_path }
      frames.map { |frame| Request.relative(frame.absolute_path) }.compact.first
    end

    def self.of(test_class)
      CLASSES[test_class] ||= Origin.new(loading_file, CLASSES.size, {})
    end

    def self.file(test_class, method)
      origin = of(test_class)
      origin.method_files[method.to_s] || origin.file || "(unknown file)"
    end

    def inherited(test_class)
      Origins.of(test_class)
      super
    end

    def method_added(method)
      Origins.of(self).method_files[method.to_s] = Origins.loading_file
      super
    end
  end

  module LoadFailure
    # The test file nearest to the error. One with a syntax error is named by the message alone.
    def self.file(error)
      places = Array(error.backtrace)
      places = error.message.lines + places if error.is_a?(SyntaxError)
      paths = places.map { |place| place[/\A(.+?\.rb):\d+/, 1] }.compact
      paths.map { |path| Request.relative(path) }.find { |path| Request::TEST_FILES.include?(path) }
    end

    def self.add(file, error)
      Report.add([file], "failed", "#{error.class}: #{error.message}")
    end

    # For an error that ends the process before its runner starts.
    def self.report(error)
      return if error.nil? || error.is_a?(SystemExit) || Report.running || Report.written?

      path = file(error)
      runner = path && (Hooks.runner || runner_named_in(path))
      return unless runner

      add(path, error)
      Report.finish(runner)
    end

    def self.runner_named_in(path)
      case File.binread(Request::CHECKOUT + path)
      when /test.unit|Test::Unit/ then "test-unit"
      when /minitest|helper/i then "minitest"
      end
    end
  end

  module MinitestResults
    def self.add(result)
      class_name = result.respond_to?(:klass) ? result.klass : result.class.name
      test_class = class_of(result, class_name)
      # The spec style numbers its tests, so a new one would rename all that follow it.
      title = result.name.to_s.sub(/\Atest_\d{4}_/, "")
      steps = [Origins.file(test_class, result.name), class_name, title]
      Report.add(steps, outcome(result), result.failure&.message, [Origins.of(test_class).number, result.name.to_s])
    end

    def self.outcome(result)
      return "skipped" if result.skipped?

      result.passed? ? "passed" : "failed"
    end

    # A result has only the name of its class, and two `describe` blocks may share one.
    def self.class_of(result, class_name)
      @classes ||= ::Minitest::Runnable.runnables.group_by(&:name)
      namesakes = @classes.fetch(class_name, []).select { |test_class| test_class.method_defined?(result.name) }
      place = result.source_location if result.respond_to?(:source_location)
      exact = namesakes.find { |test_class| test_class.instance_method(result.name).source_location == place }
      exact || namesakes.first || result.class
    end

    module Reporter
      def start(*)
        Report.start(self)
        super
      end

      def record(result)
        MinitestResults.add(result) if Report.about?(self)
        super
      end

      def report(*)
        Report.finish("minitest") if Report.about?(self)
        super
      end
    end

    module Narrowing
      def runnable_methods
        is_made_by_a_test = Origins.of(self).file.nil? && Report.running
        return super if is_made_by_a_test

        super.select { |method| Request.wants?(Origins.file(self, method)) }
      end
    end
  end

  module TestUnitResults
    OUTCOMES = { "Failure" => "failed", "Error" => "failed", "Omission" => "skipped", "Pending" => "skipped" }.freeze

    def self.outcome(fault)
      OUTCOMES.find { |kind, _| fault.is_a?(::Test::Unit.const_get(kind)) }&.last
    end

    # The collector makes up such a test for each file that it could not load.
    def self.load_failure?(test)
      test.class.name.to_s.end_with?("RequireFailedErrors")
    end

    def self.add(test, faults)
      fault = faults.find { |each| outcome(each) == "failed" } || faults.first
      unloaded = load_failure?(test) && fault.respond_to?(:exception) && LoadFailure.file(fault.exception)
      return LoadFailure.add(unloaded, fault.exception) if unloaded

      title = test.name.delete_suffix("(#{test.class.name})")
      steps = [Origins.file(test.class, test.method_name), test.class.name, title]
      Report.add(steps, fault ? outcome(fault) : "passed", fault&.message, [Origins.of(test.class).number])
    end

    # A fault in `startup` or `shutdown` belongs to a class, and to none of its tests.
    def self.add_class_fault(fault)
      _, origin = Origins::CLASSES.find { |test_class, _| test_class.name == fault.test_name }
      Report.add([origin&.file, fault.test_name].compact, outcome(fault), fault.message)
    end

    def self.narrow(suite)
      suite.tests.select! do |test|
        if test.respond_to?(:tests)
          narrow(test)
          !test.empty?
        else
          load_failure?(test) || Request.wants?(Origins.file(test.class, test.method_name))
        end
      end
    end

    module Mediator
      def run(*)
        return super if Report.running

        Report.start(self)
        TestUnitResults.narrow(@suite) if Request::ONLY
        faults = Hash.new { |all, name| all[name] = [] }
        add_listener(::Test::Unit::TestResult::FAULT) do |fault|
          faults[fault.test_name] << fault if TestUnitResults.outcome(fault)
        end
        add_listener(::Test::Unit::TestCase::FINISHED_OBJECT) do |test|
          TestUnitResults.add(test, faults.delete(test.name) || [])
        end
        result = super
        faults.values.flatten.each { |fault| TestUnitResults.add_class_fault(fault) }
        Report.finish("test-unit")
        result
      end
    end
  end

  module RSpecResults
    def self.file(example_or_group)
      path = example_or_group.metadata[:rerun_file_path] || example_or_group.metadata[:file_path]
      Request.relative(File.expand_path(path, @folder)) || path
    end

    # RSpec's paths start from here, and a test may go elsewhere.
    def self.remember_folder
      @folder = Dir.pwd
    end

    def self.add(example)
      groups = example.example_group.parent_groups.reverse.map(&:description)
      # RSpec's own name for an example that has none depends on its line and on its outcome.
      title = example.metadata[:description_args].join(" ")
      title = "example" if title.empty?
      position = example.metadata[:scoped_id].to_s.split(":").map(&:to_i)
      Report.add([file(example), *groups, title], *outcome_and_reason(example.execution_result), position)
    end

    def self.outcome_and_reason(result)
      return ["skipped", "--dry-run"] if ::RSpec.configuration.dry_run?

      case result.status
      when :passed then ["passed", ""]
      when :pending then ["skipped", result.pending_message]
      else ["failed", result.exception&.message]
      end
    end

    module Reporter
      def report(*)
        return super if Report.running

        Report.start(self)
        result = super
        examples.each { |example| RSpecResults.add(example) }
        Report.finish("rspec")
        result
      end

      def notify_non_example_exception(error, context)
        if Report.running.nil? || Report.about?(self)
          loading = context[/loading (.+\.rb)/, 1]
          file = loading ? Request.relative(loading) : LoadFailure.file(error)
          LoadFailure.add(file || context, error)
        end
        super
      end
    end

    module Narrowing
      def ordered_example_groups
        return super if Report.running

        super.select { |group| Request.wants?(RSpecResults.file(group)) }
      end
    end
  end

  # Each runner is patched when the project loads it, in whichever version the project chose.
  module Hooks
    NAME = Module.instance_method(:name)
    TRACE = TracePoint.new(:end) { |event| Hooks.patch(event.self) }

    class << self
      attr_reader :runner

      def patch(defined)
        case NAME.bind(defined).call
        when "Minitest::Test"
          defined.singleton_class.prepend(Origins)
          defined.singleton_class.prepend(MinitestResults::Narrowing) if Request::ONLY
          loaded("minitest")
        when "Minitest::CompositeReporter"
          defined.prepend(MinitestResults::Reporter)
        when "Test::Unit::TestCase"
          defined.singleton_class.prepend(Origins)
          loaded("test-unit")
        when "Test::Unit::UI::TestRunnerMediator"
          defined.prepend(TestUnitResults::Mediator)
        when "RSpec::Core::Reporter"
          defined.prepend(RSpecResults::Reporter)
        when "RSpec::Core::World"
          defined.prepend(RSpecResults::Narrowing)
          RSpecResults.remember_folder
          loaded("rspec")
        end
      end

      def loaded(runner)
        @runner = runner
        # A Rakefile may load a runner, and still start the tests in another process.
        Environment.restore unless defined?(::Rake::Application)
      end
    end
  end

  Hooks::TRACE.enable
  process = Process.pid
  at_exit { LoadFailure.report($!) if Process.pid == process }
end

Object.send(:remove_const, :LizaProbe)
