"""Java, Kotlin, Scala and Groovy, built by Maven or Gradle."""

import os
import re
import shutil
from pathlib import Path

from liza.languages import dependencies
from liza.languages.base import Guess, Language, ensure_folder
from liza.languages.jvm import settings
from liza.languages.jvm.syntax import JAVA, KOTLIN
from liza.languages.project import Project

GRADLE_BUILDS = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")

_TEST_SOURCES = r"(^|/)src/(test|test[A-Z]\w*|\w+Test|it|integration-test)/(java|kotlin|scala|groovy|resources)/"
_MAVEN_OUTPUT = ("classes", "test-classes", "generated-sources", "generated-test-sources", "maven-status")
_MAVEN_REPORTS = ("surefire-reports", "failsafe-reports")
_GRADLE_OUTPUT = ("classes", "reports/tests", "reports/problems", "test-results", "tmp")
# Not the whole of Gradle's home: it would run a script left in init.d in the user's own builds.
_GRADLE_CACHES = ("caches", "wrapper", "jdks", "native", "daemon", "workers", "notifications", "kotlin-profile", ".tmp")


class Jvm(Language):
    name = "jvm"
    syntax = (
        JAVA,
        KOTLIN,
    )
    source_suffixes = (".java", ".kt", ".scala", ".groovy")
    manifests = re.compile(r"(^|/)(pom\.xml|(build|settings)\.gradle(\.kts)?|libs\.versions\.toml|gradle\.lockfile)$")
    test_files = re.compile(rf"{_TEST_SOURCES}(.*/)?(Test\w*|\w*(Tests?|TestCase|IT|ITCase|Spec|Suite))\.\w+$")
    test_support = re.compile(_TEST_SOURCES)
    settings_files = re.compile(
        r"(^|/)(pom\.xml|[^/]+\.gradle(\.kts)?|gradle\.properties|\.mvn/(maven\.config|jvm\.config|extensions\.xml)"
        r"|junit-platform\.properties|testng\.xml|mvnw|gradlew)$"
    )
    # Not all of target/ and build/, which are also names of source folders.
    tool_files = (
        ".gradle",
        ".kotlin",
        *(f"**/target/{name}/" for name in (*_MAVEN_OUTPUT, *_MAVEN_REPORTS)),
        *(f"**/build/{name}/" for name in _GRADLE_OUTPUT),
    )
    suspicious = {
        "an object that equals anything": r"equals\(.*\{\s*return true;?\s*\}",
        "code that asks whether it is being tested": r'"(surefire\.[\w.]+|org\.gradle\.test\.worker)"',
    }
    dependency_readers = {
        r"pom\.xml": dependencies.matching(r"<dependency>\s*(?:<groupId>[^<]*</groupId>\s*)?<artifactId>([^<]+)"),
        r"build\.gradle(\.kts)?": dependencies.matching(r"""^[ \t]*\w+[ (]+["']([\w.-]+:[\w.-]+)[:"']"""),
    }

    def guesses(self, project: Project, *, test_given: bool) -> list[Guess]:
        """With no setup: both tools fetch what they need, and classes kept from another commit could run as tests."""
        wrappers = []
        installed = []
        if project.has("pom.xml"):
            installed += _maven_guesses(project, "mvn")
            if project.has("mvnw"):
                wrappers += _maven_guesses(project, "./mvnw")
        if project.has(*GRADLE_BUILDS):
            installed += _gradle_guesses(project, "gradle")
            if project.has("gradlew"):
                wrappers += _gradle_guesses(project, "./gradlew")
        return wrappers + installed

    def activate(self, folder: Path, env: dict[str, str]) -> None:
        # Java ignores HOME, so Gradle could choose another home than the one that the sandbox opens.
        if any((folder / name).is_file() for name in GRADLE_BUILDS):
            gradle_home = env.setdefault("GRADLE_USER_HOME", str(Path.home() / ".gradle"))
            ensure_folder(Path(gradle_home))  # Which tells `download_caches` that a wrapper may fetch Gradle.

    def download_caches(self, home: Path) -> list[Path]:
        has_java = shutil.which("java") or os.environ.get("JAVA_HOME")
        if not has_java:
            return []
        gradle_home = Path(os.environ.get("GRADLE_USER_HOME") or home / ".gradle")
        folders = [_maven_repository(home), home / ".m2/wrapper"]
        # Many machines have Java and no use for Gradle, and each open folder slows the start of every command.
        if gradle_home.is_dir() or shutil.which("gradle"):
            folders += [gradle_home / name for name in _GRADLE_CACHES]
        return [ensure_folder(folder) for folder in folders]

    def test_settings(self, path: str, text: str, programs: set[str]) -> object:
        if path.endswith("pom.xml"):
            return settings.of_pom(text)
        if path.endswith((".gradle", ".gradle.kts", "gradle.properties")):
            return settings.of_gradle_script(text)
        return text


def _maven_guesses(project: Project, program: str) -> list[Guess]:
    poms = "".join(project.text(path) for path in project.files if path.rpartition("/")[2] == "pom.xml")
    if "maven-failsafe-plugin" in poms:
        phases = ["verify", "test"]
    elif "<type>test-jar</type>" in poms:
        phases = ["package", "test"]  # One module's tests need the packaged tests of another.
    else:
        phases = ["test"]
    name = program.removeprefix("./")
    return [Guess(f"{name}-{phase}", None, f"{program} --batch-mode {phase}") for phase in phases]


def _gradle_guesses(project: Project, program: str) -> list[Guess]:
    # Kotlin Multiplatform has no task called test, and a suite of integration tests hangs on check.
    if any("/src/jvmTest/" in f"/{path}" or "/src/commonTest/" in f"/{path}" for path in project.files):
        tasks = ["jvmTest", "check"]
    elif any(re.search(r"(^|/)src/(integ\w*|functional)Test/", path) for path in project.files):
        tasks = ["check", "test"]
    else:
        tasks = ["test", "check"]
    name = program.removeprefix("./")
    return [Guess(f"{name}-{task}", None, f"{program} --no-daemon --continue {task}") for task in tasks]


def _maven_repository(home: Path) -> Path:
    try:
        text = (home / ".m2/settings.xml").read_text(errors="replace")
    except OSError:
        text = ""
    text = re.sub(r"(?s)<!--.*?-->", "", text).replace("${user.home}", str(home))
    chosen = re.search(r"<localRepository>\s*(/[^<$]+?)\s*</localRepository>", text)
    return Path(chosen[1]) if chosen else home / ".m2/repository"
