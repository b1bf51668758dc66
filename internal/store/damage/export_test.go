package damage

var AuditOnce = (*Watcher).audit
