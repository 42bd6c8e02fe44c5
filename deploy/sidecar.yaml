# An app with `tracepipe watch` beside it. See docs/guides/always-on.md.
# Put your own images in place of the two that are named here.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
    spec:
      # With this and one user for both, the sidecar finds the app and needs no privilege over it.
      shareProcessNamespace: true
      securityContext:
        runAsNonRoot: true
        runAsUser: 1654
        runAsGroup: 1654
        fsGroup: 1654
        seccompProfile: {type: RuntimeDefault}
      # As a native sidecar it starts before the app, and sees its exit.
      initContainers:
        - name: tracepipe
          image: tracepipe:local
          restartPolicy: Always
          command: [/tracepipe, watch, --all, --dir, /recordings, --when, exit]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            # Add PERFMON for the kernel's sampler. Without it the pod meets the `restricted`
            # standard, and the runtime's sampler serves.
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: 20m, memory: 64Mi}
            limits: {memory: 512Mi}
          volumeMounts:
            - {name: recordings, mountPath: /recordings}
      containers:
        - name: shop
          image: shop:local
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      volumes:
        # Room for the default limits of chunks and of incidents.
        - name: recordings
          emptyDir: {sizeLimit: 1200Mi}
