# The configuration of docker-compose.yml, unless HOUSTON_CONFIG names another file.
# docs/reference/configuration.md lists the keys.
providers: {}
