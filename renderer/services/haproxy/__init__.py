"""The HAProxy package: its frontends and backends."""
