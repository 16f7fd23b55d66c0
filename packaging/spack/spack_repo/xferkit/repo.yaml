repo:
  namespace: xferkit
  api: v2.0
