"""The certificate manager: certificates that follow TLS Secrets."""
