# Gives the runners the image of this folder. Paths start at the folder of docker-compose.yml.
services:
  runner:
    build:
      context: deploy/runner
      args: [HOUSTON_IMAGE, RUNNER_BASE_IMAGE]
