"""The parts of a Maven or Gradle build that decide how tests run. A new dependency or version is not among them."""

import re
from xml.etree import ElementTree

_TEST_PLUGINS = ("maven-surefire-plugin", "maven-failsafe-plugin")
_TEST_PROPERTY = re.compile(
    r"(?!.*[vV]ersion$)(skip\w*(Tests?|ITs|Exec)|(maven\.test|surefire|failsafe)\..*|(it\.)?test"
    r"|groups|excludedGroups|argLine|testFailureIgnore)"
)
_TEST_ELEMENTS = ("testSourceDirectory", "testExcludes", "testIncludes")

_COMMENT = re.compile(r"(?ms)^\s*/\*.*?\*/|(^|\s)//[^\n]*|^#[^\n]*")
_ABOUT_TESTS = re.compile(r"\b(test|\w*Test|compileTest\w+|testing|useJUnit\w*|useTestNG|excludedTaskNames)\b")
_DEPENDENCY = re.compile(r"(?i)\w*(implementation|api|compile|compileOnly|runtime|runtimeOnly|processor|classpath)[ (]")


def of_pom(text: str) -> object:
    try:
        root = ElementTree.fromstring(text or "<project/>")
    except ElementTree.ParseError:
        return text
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    parts = [element for element in root.iter() if element.tag in _TEST_ELEMENTS]
    for plugin in root.iter("plugin"):
        if plugin.findtext("artifactId", "").strip() in _TEST_PLUGINS:
            parts += [child for child in plugin if child.tag in ("configuration", "executions")]
    used_text = "".join(words for part in parts for words in part.itertext())
    for setting in root.iterfind(".//properties/*"):
        if _TEST_PROPERTY.fullmatch(setting.tag) or f"${{{setting.tag}}}" in used_text:
            parts.append(setting)
    return [(element.tag, (element.text or "").split()) for part in parts for element in part.iter()]


def of_gradle_script(text: str) -> list[str]:
    """Each line that speaks of a test task, with the block that it opens."""
    kept = []
    open_braces = 0
    for line in map(str.strip, _COMMENT.sub("", text).splitlines()):
        starts_setting = _ABOUT_TESTS.search(line) and not _DEPENDENCY.match(line)
        if not (open_braces or starts_setting):
            continue
        open_braces = max(0, open_braces + line.count("{") - line.count("}"))
        if line and not _DEPENDENCY.match(line):
            kept.append(line)
    return kept
