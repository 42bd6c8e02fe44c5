# Records every .NET process on each node. See docs/guides/always-on.md.
# Put your own image in place of the one that is named here. The namespace must allow hostPID.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: tracepipe
spec:
  selector:
    matchLabels: {app: tracepipe}
  template:
    metadata:
      labels: {app: tracepipe}
    spec:
      hostPID: true
      automountServiceAccountToken: false
      containers:
        - name: tracepipe
          image: tracepipe:local
          command: [/tracepipe, watch, --all, --dir, /recordings, --when, exit]
          args: [--metrics-listen, '0.0.0.0:9465']
          # To push, add: --push, 'http://pyroscope:4040', --label, 'host=$(NODE_NAME)'
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
          ports:
            - {name: metrics, containerPort: 9465}
          securityContext:
            # Only root keeps the capabilities that a container is given.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            # SYS_PTRACE finds other containers' sockets and reads their code, DAC_OVERRIDE connects
            # to those sockets, PERFMON samples, and IPC_LOCK allows the kernel's sample buffers.
            capabilities:
              drop: [ALL]
              add: [SYS_PTRACE, DAC_OVERRIDE, PERFMON, IPC_LOCK]
          resources:
            requests: {cpu: 50m, memory: 256Mi}
            limits: {memory: 1Gi}
          volumeMounts:
            - {name: recordings, mountPath: /recordings}
      volumes:
        - name: recordings
          hostPath: {path: /var/lib/tracepipe, type: DirectoryOrCreate}
