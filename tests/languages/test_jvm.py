"""Maven and Gradle: which commands are guessed, and what their reports say.

The real tools run offline, on the plugins and the JUnit that Debian's packages put in /usr/share/maven-repo.
"""

import os
import shutil
from pathlib import Path

import pytest

from liza.checkouts.checkout import Checkout
from liza.gates import test_run
from liza.languages.jvm import Jvm
from liza.languages.paths import is_test_code, is_test_file
from liza.languages.project import Project
from liza.languages.runners.base import Case, Run
from liza.languages.runners.gradle import Gradle
from liza.languages.runners.maven import Maven
from support.gates import Gates

DEBIAN_REPOSITORY = Path("/usr/share/maven-repo")


@pytest.mark.parametrize(
    ("files", "names"),
    [
        ({"pom.xml": ""}, "mvn-test"),
        (
            {"pom.xml": "", "mvnw": "", "a/pom.xml": "maven-failsafe-plugin"},
            "mvnw-verify mvnw-test mvn-verify mvn-test",
        ),
        ({"pom.xml": "", "a/pom.xml": "<type>test-jar</type>"}, "mvn-package mvn-test"),
        (
            {"pom.xml": "", "build.gradle": "", "gradlew": ""},
            "gradlew-test gradlew-check mvn-test gradle-test gradle-check",
        ),
        ({"settings.gradle.kts": "", "a/src/commonTest/kotlin/A.kt": ""}, "gradle-jvmTest gradle-check"),
        ({"A.java": ""}, ""),
    ],
)
def test_guesses_come_in_order(files, names):
    guesses = Jvm().guesses(Project(files, files.__getitem__), test_given=False)

    assert [guess.name for guess in guesses] == names.split()


def test_source_sets_tell_tests_from_code():
    assert all(map(is_test_file, ["src/test/java/XMLTest.java", "a/src/integrationTest/kotlin/DbIT.kt"]))
    assert is_test_code("src/testFixtures/java/Data.java") and not is_test_file("src/testFixtures/java/Data.java")
    assert not any(map(is_test_code, ["src/main/java/TypeSpec.java", "src/it/messages.js"]))


SUREFIRE = "<project><plugin><artifactId>maven-surefire-plugin</artifactId>{}</plugin>{}</project>"
SKIP = "<configuration><skip>${quick}</skip></configuration>"


@pytest.mark.parametrize(
    ("path", "old", "new", "decides"),
    [
        ("pom.xml", SUREFIRE.format("", ""), SUREFIRE.format("<version>3</version>", "<dependencies/>"), False),
        ("pom.xml", SUREFIRE.format("", ""), SUREFIRE.format(SKIP, ""), True),
        ("pom.xml", SUREFIRE.format(SKIP, ""), SUREFIRE.format(SKIP, "<properties><quick/></properties>"), True),
        ("pom.xml", "", "<project xmlns='x'><properties><skipTests>true</skipTests></properties></project>", True),
        ("pom.xml", "", "<project><properties><surefire.version>3</surefire.version></properties></project>", False),
        ("build.gradle", "", "dependencies {\n  testImplementation('a:b-test:1') {\n exclude 'c'\n}\n}", False),
        ("build.gradle", "test {\n}\nversion = 1", "// The test task\ntest {\n}\nversion = 2", False),
        ("build.gradle", "test {\n}", "test {\n  exclude '**/Slow*'\n}", True),
        ("build.gradle.kts", "", "tasks.withType<Test> { enabled = false }", True),
    ],
)
def test_only_the_test_parts_of_a_build_are_settings(path, old, new, decides):
    assert (Jvm().test_settings(path, old, set()) != Jvm().test_settings(path, new, set())) == decides


def test_the_caches_are_made_and_gradles_scripts_stay_closed(tmp_path, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", "/somewhere")
    monkeypatch.delenv("GRADLE_USER_HOME", raising=False)
    (tmp_path / ".m2").mkdir()
    (tmp_path / ".m2/settings.xml").write_text("<localRepository>${user.home}/jars</localRepository>")
    (tmp_path / ".gradle").mkdir()

    caches = Jvm().download_caches(tmp_path)

    assert {tmp_path / "jars", tmp_path / ".gradle/caches"} <= set(caches) and tmp_path / ".gradle" not in caches
    assert all(folder.is_dir() for folder in caches)


def test_gradles_caches_are_made_only_once_there_is_a_use_for_them(tmp_path, monkeypatch):
    for name, value in {"JAVA_HOME": "/somewhere", "HOME": tmp_path, "PATH": tmp_path}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.delenv("GRADLE_USER_HOME", raising=False)
    Jvm().activate(tmp_path, {})
    Jvm().download_caches(tmp_path)
    assert not (tmp_path / ".gradle").exists()

    (tmp_path / "build.gradle").touch()
    Jvm().activate(tmp_path, {})

    assert tmp_path / ".gradle/wrapper" in Jvm().download_caches(tmp_path)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def installed(runner, folder, files, command):
    write(folder, files)
    (folder / "scratch").mkdir()
    made = runner(Run(folder, folder, folder / "scratch", files, command, None, None, command, {}))
    made.install()
    return made


def test_a_report_is_read_only_if_this_run_wrote_it(tmp_path):
    report = """<testsuite>
        <testcase classname="shop.Prices$Rounding" name="up"><flakyFailure message="once"/></testcase>
        <testcase classname="A display name" name="[1]"/><testcase classname="A display name" name="[1]"/>
        <testcase classname="shop.Prices" name=""><error>No database\n at Prices</error></testcase>
    </testsuite>"""
    files = {"pom.xml": "", "src/test/kotlin/All.kt": "package shop\ninternal class Prices {}"}
    maven = installed(Maven, tmp_path, files | {"target/surefire-reports/TEST-Old.xml": report}, "make test")
    assert maven.report() is None

    write(tmp_path, {"target/failsafe-reports/TEST-shop.Prices.xml": report})

    assert maven.report() == [
        Case("src/test/kotlin/All.kt::Prices$Rounding::up", "flaky", "once"),
        Case("src/test/kotlin/All.kt::A display name::[1]", "passed", ""),
        Case("src/test/kotlin/All.kt::A display name::[1] (2)", "passed", ""),
        Case("src/test/kotlin/All.kt::Prices", "failed", "No database"),
    ]
    assert not maven.can_narrow()


def test_a_report_from_gradles_build_cache_is_not_a_result(tmp_path):
    gradle = installed(Gradle, tmp_path, {"build.gradle": ""}, "make test")
    write(tmp_path, {"build/test-results/test/TEST-A.xml": '<testcase classname="A" name="a"/>'})
    assert gradle.report()

    gradle.watch("> Task :test FROM-CACHE")

    assert gradle.report() is None


def test_maven_is_not_narrowed_past_the_projects_own_exclusions(tmp_path):
    pom = SUREFIRE.format("<configuration><excludes></excludes></configuration>", "")

    assert not installed(Maven, tmp_path, {"pom.xml": pom}, "mvn test").can_narrow()


def require(program):
    has_plugins = (DEBIAN_REPOSITORY / "org/apache/maven/plugins/maven-surefire-plugin").is_dir()
    if not (shutil.which(program) and has_plugins) and not os.environ.get("CI"):
        pytest.skip(f"{program} or Debian's Java libraries are not installed")


def debian_plugin(name):
    folder = DEBIAN_REPOSITORY / f"org/apache/maven/plugins/maven-{name}-plugin"
    # The other versions are only pointers to this one.
    version = next(folder.glob("*/*.jar")).parent.name
    return f"<plugin><artifactId>maven-{name}-plugin</artifactId><version>{version}</version></plugin>"


def coordinates(artifact, group="shop", version="1"):
    return f"<groupId>{group}</groupId><artifactId>{artifact}</artifactId><version>{version}</version>"


def pom(body):
    return f"<project><modelVersion>4.0.0</modelVersion>{body}</project>"


@pytest.fixture
def maven_build(project, monkeypatch):
    require("mvn")
    # Java ignores HOME.
    monkeypatch.setenv("MAVEN_OPTS", f"-Duser.home={project.home} -XX:TieredStopAtLevel=1")
    mirror = f"<mirror><id>debian</id><mirrorOf>*</mirrorOf><url>file://{DEBIAN_REPOSITORY}</url></mirror>"
    write(project.home, {".m2/settings.xml": f"<settings><mirrors>{mirror}</mirrors></settings>"})
    parent = f"<parent>{coordinates('all')}</parent>"
    return {
        "pom.xml": pom(f"""
            {coordinates("all")}<packaging>pom</packaging>
            <modules><module>core</module><module>app</module></modules>
            <properties>
                <maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target>
            </properties>
            <dependencies><dependency>{coordinates("junit", "junit", "4.x")}</dependency></dependencies>
            <build><plugins>{"".join(map(debian_plugin, ["resources", "compiler", "surefire"]))}</plugins></build>
        """),
        "core/pom.xml": pom(f"{parent}<artifactId>core</artifactId>"),
        "app/pom.xml": pom(f"""
            {parent}<artifactId>app</artifactId>
            <dependencies><dependency>{coordinates("core")}</dependency></dependencies>
        """),
    }


@pytest.fixture
def gradle_build(project, monkeypatch):
    require("gradle")
    monkeypatch.delenv("GRADLE_USER_HOME", raising=False)
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", f"-Duser.home={project.home} -XX:TieredStopAtLevel=1")
    return {
        "settings.gradle": "rootProject.name = 'all'\ninclude 'core', 'app'\n",
        "build.gradle": """
            subprojects {
                apply plugin: 'java'
                dependencies { testImplementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar') }
            }
            project(':app') { dependencies { implementation project(':core') } }
        """,
    }


def junit_class(name, *methods):
    return f"package shop;\nimport org.junit.*;\npublic class {name} {{\n" + "\n".join(methods) + "\n}\n"


CALC = "core/src/main/java/shop/Calc.java"
CORE_TEST = "core/src/test/java/shop/CalcTest.java"
APP_TEST = "app/src/test/java/shop/CalcTest.java"
OTHER_TEST = "app/src/test/java/shop/OtherTest.java"
ADDS = "@Test public void adds() { Assert.assertEquals(5, Calc.add(2, 3)); }"
SOURCES = {
    CALC: "package shop;\npublic class Calc {\n  public static int add(int a, int b) { return a + b; }\n}\n",
    CORE_TEST: junit_class("CalcTest", '@Test public void fails() { Assert.fail("too big"); }'),
    APP_TEST: junit_class("CalcTest", ADDS),
    OTHER_TEST: junit_class("OtherTest", ADDS, "@Ignore @Test public void waits() {}"),
}


def run(gates, command, only=None):
    commit = gates.project.git("rev-parse", "HEAD")
    checkout = Checkout(gates.checkouts.repo, gates.project.root, gates.config)
    return test_run.run(checkout, gates.checkouts.files(commit), command, only)[0]


@pytest.mark.slow
@pytest.mark.parametrize(("build", "command"), [("maven_build", "mvn -B test"), ("gradle_build", "gradle test")])
def test_every_module_reports_and_a_compile_error_is_a_failure(project, request, build, command):
    gates = Gates(project, request.getfixturevalue(build) | SOURCES, sandbox="required")

    whole = run(gates, command)
    assert whole.tests == {
        f"{CORE_TEST}::CalcTest::fails": "failed",
        f"{APP_TEST}::CalcTest::adds": "passed",
        f"{OTHER_TEST}::OtherTest::adds": "passed",
        f"{OTHER_TEST}::OtherTest::waits": "skipped",
    }, whole.tail
    assert "too big" in whole.reasons[f"{CORE_TEST}::CalcTest::fails"]
    assert whole.code and whole.can_narrow and not whole.cut_short

    # The reports of the first run are still there.
    narrowed = run(gates, command, (OTHER_TEST,))
    assert narrowed.code == 0, narrowed.tail
    assert narrowed.tests == {name: outcome for name, outcome in whole.tests.items() if OTHER_TEST in name}

    gates.commit({APP_TEST: ("Calc.add", "Calc.absent")})
    broken = run(gates, command)
    assert {APP_TEST, f"{CORE_TEST}::CalcTest::fails"} <= broken.failed, broken.tail
    assert not broken.passed and broken.cut_short


@pytest.mark.slow
def test_a_crash_of_mavens_test_process_is_no_pass(project, maven_build):
    gates = Gates(project, maven_build | SOURCES | {CORE_TEST: junit_class("CalcTest", ADDS)})
    gates.commit({CALC: ("return", "System.exit(0); return")})

    crashed = run(gates, "mvn -B -pl core test")

    assert crashed.code and crashed.failed == {"Maven's test process"}, crashed.tail
