"""The FRR and OpenBGPD packages: BGP neighbours."""
