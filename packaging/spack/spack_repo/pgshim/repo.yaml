repo:
  namespace: pgshim
  api: v2.0
