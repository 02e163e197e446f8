"""Planning and applying: the ledger, the guards, and the two targets. Nothing here sees the cluster."""
