"""Network namespaces with no route out, in which the firewall meets real packets."""
