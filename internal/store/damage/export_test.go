package damage

var AuditOnce, AuditUntilDone = (*Watcher).audit, (*Watcher).auditUntilDone
