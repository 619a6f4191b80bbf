# Who does what, in which order. `liza init` copies this to .liza/pipeline.yaml, where you can edit it.
pipeline:
  roles:
    orchestrator:
      type: orchestrator
      display-name: Orchestrator
      description: Makes the first tasks and takes up blocked ones
      timeouts: {execution: 4h}
      allowed-operations: [add-tasks, supersede-task, cancel-task, unblock-task, retarget-dependency,
                           set-discovery-disposition, sprint-checkpoint, analyze]
      skills: [systemic-thinking]
    epic-planner:
      type: doer
      display-name: Epic Planner
      description: Cuts a goal into epics, and epics into the stories to be written
      timeouts: {execution: 2h}
      allowed-operations: [write-checkpoint, set-task-output, submit-for-review, mark-blocked, handoff]
      skills: [epic-writing, systemic-thinking]
    epic-plan-reviewer:
      type: reviewer
      display-name: Epic Plan Reviewer
      description: Judges whether the epics cover the goal and stand apart
      timeouts: {execution: 2h}
      allowed-operations: [submit-verdict]
      skills: [spec-review, systemic-thinking]
    us-writer:
      type: doer
      display-name: Story Writer
      description: Writes user stories with acceptance criteria
      timeouts: {execution: 2h}
      allowed-operations: [write-checkpoint, submit-for-review, mark-blocked, handoff]
      skills: [user-story-writing]
    us-reviewer:
      type: reviewer
      display-name: Story Reviewer
      description: Judges whether stories are complete and testable
      timeouts: {execution: 2h}
      allowed-operations: [submit-verdict]
      skills: [spec-review]
    architect:
      type: doer
      display-name: Architect
      description: Decides components and interfaces, and records why
      timeouts: {execution: 2h}
      allowed-operations: [write-checkpoint, set-task-output, submit-for-review, mark-blocked, handoff]
      skills: [architecture-planning]
    architecture-reviewer:
      type: reviewer
      display-name: Architecture Reviewer
      description: Judges whether the parts will fit together
      timeouts: {execution: 2h}
      allowed-operations: [submit-verdict]
      skills: [architecture-review, systemic-thinking]
    code-planner:
      type: doer
      display-name: Code Planner
      description: Turns a design into small coding tasks
      timeouts: {execution: 2h}
      allowed-operations: [write-checkpoint, set-task-output, submit-for-review, mark-blocked, handoff]
      skills: [testing]
    code-plan-reviewer:
      type: reviewer
      display-name: Code Plan Reviewer
      description: Judges whether each planned task can be built and checked alone
      timeouts: {execution: 2h}
      allowed-operations: [submit-verdict]
      skills: [spec-review, architecture-review]
    coder:
      type: doer
      display-name: Coder
      description: Builds one task, with its tests and docs
      timeouts: {execution: 2h}
      allowed-operations: [write-checkpoint, submit-for-review, mark-blocked, handoff]
      skills: [testing, debugging, clean-code]
    code-reviewer:
      type: reviewer
      display-name: Code Reviewer
      description: Judges whether a change can be trusted unread
      timeouts: {execution: 30m}
      allowed-operations: [submit-verdict]
      skills: [code-review]
    integration-analyst:
      type: doer
      display-name: Integration Analyst
      description: Checks the merged result against the spec
      timeouts: {execution: 2h}
      allowed-operations: [write-checkpoint, set-task-output, submit-for-review, mark-blocked, handoff]
      skills: [code-review, black-box-red-testing]
    integration-reviewer:
      type: reviewer
      display-name: Integration Reviewer
      description: Confirms the analyst's findings and looks for missed ones
      timeouts: {execution: 2h}
      allowed-operations: [submit-verdict]
      skills: [code-review, systemic-thinking]

  role-pairs:
    epic-planning-main-pair:
      doer: epic-planner
      reviewer: epic-plan-reviewer
      task-slug: epm
      task-type: epic-planning
      decomposition-root: true
      decomposition-output-ref: plan_ref
      review-policy: {quorum: 2, provider-diversity: preferred}
      states:
        initial: DRAFT_EPIC_PLAN_MAIN
        executing: EPIC_PLANNING_MAIN
        submitted: EPIC_PLAN_MAIN_TO_REVIEW
        reviewing: REVIEWING_EPIC_PLAN_MAIN
        partially-approved: EPIC_PLAN_MAIN_PARTIALLY_APPROVED
        reviewing-2: REVIEWING_EPIC_PLAN_MAIN_2
        approved: EPIC_PLAN_MAIN_APPROVED
        rejected: EPIC_PLAN_MAIN_REJECTED
    epic-planning-pair:
      doer: epic-planner
      reviewer: epic-plan-reviewer
      task-slug: ep
      task-type: epic-planning
      states:
        initial: DRAFT_EPIC_PLAN
        executing: EPIC_PLANNING
        submitted: EPIC_PLAN_TO_REVIEW
        reviewing: REVIEWING_EPIC_PLAN
        approved: EPIC_PLAN_APPROVED
        rejected: EPIC_PLAN_REJECTED
    us-writing-pair:
      doer: us-writer
      reviewer: us-reviewer
      task-slug: uw
      task-type: us-writing
      states:
        initial: DRAFT_US
        executing: WRITING_US
        submitted: US_TO_REVIEW
        reviewing: REVIEWING_US
        approved: US_APPROVED
        rejected: US_REJECTED
    architecture-main-pair:
      doer: architect
      reviewer: architecture-reviewer
      task-slug: arm
      task-type: architecture
      decomposition-root: true
      decomposition-output-ref: arch_ref
      review-policy: {quorum: 2, provider-diversity: preferred}
      states:
        initial: DRAFT_ARCHITECTURE_MAIN
        executing: ARCHITECTING_MAIN
        submitted: ARCHITECTURE_MAIN_TO_REVIEW
        reviewing: REVIEWING_ARCHITECTURE_MAIN
        partially-approved: ARCHITECTURE_MAIN_PARTIALLY_APPROVED
        reviewing-2: REVIEWING_ARCHITECTURE_MAIN_2
        approved: ARCHITECTURE_MAIN_APPROVED
        rejected: ARCHITECTURE_MAIN_REJECTED
    architecture-pair:
      doer: architect
      reviewer: architecture-reviewer
      task-slug: ar
      task-type: architecture
      states:
        initial: DRAFT_ARCHITECTURE
        executing: ARCHITECTING
        submitted: ARCHITECTURE_TO_REVIEW
        reviewing: REVIEWING_ARCHITECTURE
        approved: ARCHITECTURE_APPROVED
        rejected: ARCHITECTURE_REJECTED
    code-planning-main-pair:
      doer: code-planner
      reviewer: code-plan-reviewer
      task-slug: cpm
      task-type: planning
      decomposition-root: true
      decomposition-output-ref: plan_ref
      review-policy: {quorum: 2, provider-diversity: preferred}
      states:
        initial: DRAFT_CODING_PLAN_MAIN
        executing: CODE_PLANNING_MAIN
        submitted: CODING_PLAN_MAIN_TO_REVIEW
        reviewing: REVIEWING_CODING_PLAN_MAIN
        partially-approved: CODING_PLAN_MAIN_PARTIALLY_APPROVED
        reviewing-2: REVIEWING_CODING_PLAN_MAIN_2
        approved: CODING_PLAN_MAIN_APPROVED
        rejected: CODING_PLAN_MAIN_REJECTED
    code-planning-pair:
      doer: code-planner
      reviewer: code-plan-reviewer
      task-slug: cp
      task-type: planning
      states:
        initial: DRAFT_CODING_PLAN
        executing: CODE_PLANNING
        submitted: CODING_PLAN_TO_REVIEW
        reviewing: REVIEWING_CODING_PLAN
        approved: CODING_PLAN_APPROVED
        rejected: CODING_PLAN_REJECTED
    coding-pair:
      doer: coder
      reviewer: code-reviewer
      task-slug: code
      task-type: coding
      writes-code: true
      review-policy: {quorum: 1}
      states:
        initial: DRAFT_CODE
        executing: IMPLEMENTING_CODE
        submitted: CODE_TO_REVIEW
        reviewing: REVIEWING_CODE
        partially-approved: CODE_PARTIALLY_APPROVED
        reviewing-2: REVIEWING_CODE_2
        approved: CODE_APPROVED
        rejected: CODE_REJECTED
    integration-pair:
      doer: integration-analyst
      reviewer: integration-reviewer
      task-slug: ia
      task-type: integration
      starts-when: work-merged
      task-description: Check the merged result as a whole against the spec.
      task-done-when: Every requirement was checked against the result, and each real gap is an output entry.
      states:
        initial: DRAFT_INTEGRATION_ANALYSIS
        executing: ANALYZING_INTEGRATION
        submitted: INTEGRATION_ANALYSIS_TO_REVIEW
        reviewing: REVIEWING_INTEGRATION_ANALYSIS
        approved: INTEGRATION_ANALYSIS_APPROVED
        rejected: INTEGRATION_ANALYSIS_REJECTED
        clean: INTEGRATION_ANALYSIS_CLEAN

  sub-pipelines:
    epic-spec-subpipeline:
      display-name: Specification
      steps: [epic-planning-main-pair, epic-planning-pair, us-writing-pair]
      transitions:
        - name: epic-decompose
          from: epic-planning-main-pair.approved
          to: epic-planning-pair.initial
          trigger: auto
          cardinality: per-subtask
          task-slug: ep
        - name: epic-to-us
          from: epic-planning-pair.approved
          to: us-writing-pair.initial
          trigger: manual
          cardinality: per-subtask
          task-slug: uw
    architecture-subpipeline:
      display-name: Architecture
      steps: [architecture-main-pair, architecture-pair]
      transitions:
        - name: arch-decompose
          from: architecture-main-pair.approved
          to: architecture-pair.initial
          trigger: auto
          cardinality: per-subtask
          task-slug: ar
    coding-subpipeline:
      display-name: Coding
      steps: [code-planning-main-pair, code-planning-pair, coding-pair]
      transitions:
        - name: code-plan-decompose
          from: code-planning-main-pair.approved
          to: code-planning-pair.initial
          trigger: auto
          cardinality: per-subtask
          task-slug: cp
        - name: code-plan-to-coding
          from: code-planning-pair.approved
          to: coding-pair.initial
          trigger: manual
          cardinality: per-subtask
          task-slug: code
    integration-subpipeline:
      display-name: Integration
      steps: [integration-pair, coding-pair]
      transitions:
        - name: integration-to-fix
          from: integration-pair.approved
          to: coding-pair.initial
          trigger: auto
          cardinality: per-subtask
          task-slug: fix

  pipeline-transitions:
    - name: us-to-coding
      from: epic-spec-subpipeline.us-writing-pair.approved
      to: architecture-subpipeline.architecture-main-pair.initial
      trigger: manual
      cardinality: many-to-one
      task-slug: arm
    - name: architecture-to-code-plan
      from: architecture-subpipeline.architecture-pair.approved
      to: coding-subpipeline.code-planning-pair.initial
      trigger: manual
      cardinality: per-subtask
      task-slug: cp
    # A plan whose entries all have `coding_allocation` takes one of these instead.
    - name: epic-main-to-coding
      when: coding-allocation
      from: epic-spec-subpipeline.epic-planning-main-pair.approved
      to: coding-subpipeline.coding-pair.initial
      trigger: manual
      cardinality: per-subtask
      task-slug: code
    - name: epic-to-coding
      when: coding-allocation
      from: epic-spec-subpipeline.epic-planning-pair.approved
      to: coding-subpipeline.coding-pair.initial
      trigger: manual
      cardinality: per-subtask
      task-slug: code
    - name: architecture-main-to-coding
      when: coding-allocation
      from: architecture-subpipeline.architecture-main-pair.approved
      to: coding-subpipeline.coding-pair.initial
      trigger: manual
      cardinality: per-subtask
      task-slug: code
    - name: architecture-to-coding
      when: coding-allocation
      from: architecture-subpipeline.architecture-pair.approved
      to: coding-subpipeline.coding-pair.initial
      trigger: manual
      cardinality: per-subtask
      task-slug: code
    - name: code-plan-main-to-coding
      when: coding-allocation
      from: coding-subpipeline.code-planning-main-pair.approved
      to: coding-subpipeline.coding-pair.initial
      trigger: manual
      cardinality: per-subtask
      task-slug: code

  entry-points:
    general-objective: epic-spec-subpipeline.epic-planning-pair
    functional-spec: architecture-subpipeline.architecture-pair
    detailed-spec: architecture-subpipeline.architecture-pair  # An older name for functional-spec.
    technical-spec: coding-subpipeline.code-planning-pair
    task: coding-subpipeline.coding-pair  # A pair that writes code gets the goal itself, with no planning.

  default-pair: coding-pair

  # With an entry point and a spec of at most this many requirements, the first plan needs no orchestrator.
  small-spec: 12
