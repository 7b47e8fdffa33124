"""Mutation testing for suites: do the checks pass the right answer, and stop wrong ones?"""

from ._findings import Audit, CaseAudit, RuleGap, Trial, Unaudited
from ._plan import AuditPlan, plan_audit

__all__ = ["Audit", "AuditPlan", "CaseAudit", "RuleGap", "Trial", "Unaudited", "plan_audit"]
