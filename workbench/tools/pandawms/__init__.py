"""PanDA: diagnose a job, triage a task, report on a site or a shift, and look up queues and error codes.

Only `explain` and `ask_json` use a model, and nothing here changes state in PanDA.
Only `diagnose_log` and `ask_json` read local files.
"""

from workbench.tools.pandawms.api.error_codes import code, codes
from workbench.tools.pandawms.api.error_reports import errors
from workbench.tools.pandawms.api.explanations import Answer, ask_json, explain
from workbench.tools.pandawms.api.job_lists import failing_inputs, jobs
from workbench.tools.pandawms.api.jobs import diagnose_job, diagnose_log, job, log_files, log_tail, read_log
from workbench.tools.pandawms.api.shift import shift, site, ticket
from workbench.tools.pandawms.api.sites import queue, queues
from workbench.tools.pandawms.api.tasks import task, task_jobs, triage
from workbench.tools.pandawms.diagnose.code_table import Code
from workbench.tools.pandawms.diagnose.diagnosis import Diagnosis
from workbench.tools.pandawms.failures.reports import ShiftReport, SiteReport
from workbench.tools.pandawms.failures.summary import Triage
from workbench.tools.pandawms.failures.ticket import Ticket
from workbench.tools.pandawms.logs.excerpts import Evidence
from workbench.tools.pandawms.monitor.records import Job, Listing, Queue, Task
from workbench.tools.pandawms.references import Reference, parse_reference

__all__ = [
    "Answer",
    "Code",
    "Diagnosis",
    "Evidence",
    "Job",
    "Listing",
    "Queue",
    "Reference",
    "ShiftReport",
    "SiteReport",
    "Task",
    "Ticket",
    "Triage",
    "ask_json",
    "code",
    "codes",
    "diagnose_job",
    "diagnose_log",
    "errors",
    "explain",
    "failing_inputs",
    "job",
    "jobs",
    "log_files",
    "log_tail",
    "parse_reference",
    "queue",
    "queues",
    "read_log",
    "shift",
    "site",
    "task",
    "task_jobs",
    "ticket",
    "triage",
]
