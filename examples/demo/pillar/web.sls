site:
  name: {{ grains['id'] }}.example.test
  port: 8080
  pages: [shop, blog]
