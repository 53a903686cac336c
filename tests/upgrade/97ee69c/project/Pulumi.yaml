name: resettle
runtime: python
