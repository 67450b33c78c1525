resources:
  - name: data
    type: Volume
    properties:
      gigabytes: {{ .size }}
