apiVersion: v1
kind: Pod
metadata:
  name: web
  labels: { team: shop }
spec:
  containers:
    - name: web
      image: example.com/web:1.4
      ports: [{ containerPort: 8080 }]
      securityContext: { runAsUser: 1000 }
