apiVersion: v2
name: tenantry
description: Tenantry's gateways and workers. You bring PostgreSQL, and an image that holds your project.
version: 0.1.0
# The first release in which hostUsers and procMount, which the sandbox needs, are on by default.
kubeVersion: ">=1.33.0-0"
