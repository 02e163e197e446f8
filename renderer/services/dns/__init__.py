"""The DNS Resolver (Unbound) and the DNS Forwarder (dnsmasq): host overrides and their aliases."""
