# The page calls houston itself, so houston must know the page's origin.
cors:
  origins: [http://127.0.0.1:3000, http://localhost:3000]
