"""Any runner that writes JUnit XML where the setting `junit_xml` says."""

from pathlib import Path

from liza.languages.runners import junit_report
from liza.languages.runners.base import Case, Runner


class JUnitXml(Runner):
    name = "junit"

    def install(self) -> None:
        for committed in self._reports():
            committed.unlink()

    def report(self) -> list[Case] | None:
        reports = self._reports()
        if not reports:
            return None
        modules = junit_report.TestModules(self.run.tracked)
        return [case for path in reports for case in junit_report.read(path, modules)]

    def can_narrow(self) -> bool:
        return False

    def _reports(self) -> list[Path]:
        return junit_report.inside(self.run.checkout, self.run.junit_xml) if self.run.junit_xml else []
