"""Child processes that cannot outlive us. Installers and repros both run this way."""
