# The configuration of docker-compose.yml, unless HOUSTON_CONFIG names another file.
# docs/configuration.md lists the keys.
providers: {}
