# Beam pipeline options, for `rastrum build --runner FILE` or under build.runner in params.yaml.
# The default: one worker process a core, and no port.
runner: local
