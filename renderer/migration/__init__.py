"""Moving over from kubernetes-pfsense-controller: its settings, its entries, and what will be different."""
