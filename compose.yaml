# Two replicas behind one port, sharing budgets and rate limits through Valkey.
name: scproxy

services:
  balancer:
    image: haproxy:3.2-alpine
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["./deploy/haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro"]
    depends_on: [scproxy]
    stop_grace_period: 630s
    restart: unless-stopped

  scproxy:
    build: .
    deploy:
      replicas: 2
    environment:
      SCPROXY_UPSTREAM: # from your shell or .env; without it, OpenAI
      SCPROXY_CONFIG: /etc/scproxy/config.toml
      SCPROXY_STORE_URL: redis://valkey:6379
    volumes: ["./deploy:/etc/scproxy:ro"] # the folder, or the proxy would not see a file that an editor replaced
    depends_on:
      valkey:
        condition: service_healthy
    stop_grace_period: 630s # a little over timeouts.shutdown
    restart: unless-stopped

  valkey:
    image: valkey/valkey:9-alpine
    command: [valkey-server, --appendonly, "yes"] # so that a restart does not refill the budgets
    volumes: ["budgets:/data"]
    healthcheck:
      test: [CMD, valkey-cli, -e, ping]
      interval: 2s
    restart: unless-stopped

volumes:
  budgets:
