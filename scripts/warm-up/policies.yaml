# The commonest features of both languages. The build applies them once, and keeps the bytecode that this took.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: classic
spec:
  rules:
    - name: default-tier
      match: &pods { any: [{ resources: { kinds: [Pod] } }] }
      mutate:
        patchStrategicMerge: { metadata: { labels: { +(tier): web } } }
    - name: tagged
      match: *pods
      exclude: { any: [{ resources: { namespaces: [kube-*] } }] }
      validate:
        failureAction: Enforce
        message: Images need a tag, and ports stay off the host.
        pattern:
          spec:
            containers:
              - image: '*:* & !*:latest'
                =(ports): [{ X(hostPort): 'null', containerPort: '>1024' }]
    - name: user
      match: *pods
      validate:
        message: Name a user.
        anyPattern:
          - spec: { securityContext: { runAsUser: '>0' } }
          - spec: { containers: [{ securityContext: { runAsUser: '>0' } }] }
    - name: reserved-ports
      match: *pods
      preconditions:
        all: [{ key: "{{ request.operation || 'BACKGROUND' }}", operator: NotEquals, value: DELETE }]
      validate:
        message: '{{ request.object.metadata.name }} uses a reserved port.'
        foreach:
          - list: request.object.spec.[initContainers, containers][]
            deny:
              conditions:
                any:
                  [{ key: '{{ element.ports[].containerPort || `[]` }}', operator: AnyIn, value: [22, 25] }]
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: cel
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
      - { apiGroups: [''], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods] }
  variables:
    - name: containers
      expression: object.spec.containers + object.spec.?initContainers.orValue([])
  validations:
    - expression: >-
        variables.containers.all(c, c.image.startsWith('example.com/') &&
        (!has(c.ports) || !c.ports.exists(p, p.containerPort in [22, 25])))
      message: Images come from example.com, and reserved ports stay closed.
    - expression: "size(object.metadata.?labels['team'].orValue('')) > 0 ? true : object.kind != 'Pod'"
      messageExpression: "object.metadata.name + ' needs a team'"
