"""The kiosk's page and REST API. They run in a process of their own, so that their load cannot delay the door."""
