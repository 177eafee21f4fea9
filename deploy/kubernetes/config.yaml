apiVersion: v1
kind: ConfigMap
metadata:
  name: scproxy
data:
  # Running pods pick up a change to this. config.toml.example lists every setting.
  config.toml: |
    admin_token_env = "ADMIN_TOKEN"

    [timeouts]
    shutdown = "10m"      # keep terminationGracePeriodSeconds above this

    [vote]
    max_memory_mb = 512   # keep GOMEMLIMIT at twice this, and the memory limit a quarter higher

    [[upstream]]
    url = "https://api.openai.com/v1"

    [[budget]]
    scope = "caller"
    samples = 10000
    per = "day"
