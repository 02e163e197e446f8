self-hosted-runner:
  labels: [pfgitops]
