//! The objects that Berth creates. Pods meet the `restricted` Pod Security Standard.

use std::collections::BTreeMap;

use berth_model::BotId;
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use serde_json::{Value, from_value, json};

use crate::remote::runtime::{INIT, Naming, Spec, USER, architecture};
use crate::{HOME, KubernetesSettings, Limits};

pub const CONTAINER: &str = "workspace";
/// About what an agent takes.
const REQUESTED_MIB: u64 = 256;

pub fn claim(
    naming: &Naming,
    bot: BotId,
    settings: &KubernetesSettings,
) -> serde_json::Result<PersistentVolumeClaim> {
    from_value(json!({
        "metadata": { "name": naming.volume(bot), "labels": naming.labels::<BTreeMap<_, _>>(Some(bot)) },
        "spec": {
            "accessModes": ["ReadWriteOnce"],
            "storageClassName": settings.storage_class.as_deref().map(str::trim),
            "resources": { "requests": { "storage": settings.volume_size.trim() } },
        },
    }))
}

pub fn pod(naming: &Naming, name: &str, spec: &Spec) -> serde_json::Result<Pod> {
    let labels: BTreeMap<_, _> = naming.labels(spec.bot);
    let mut volumes = vec![json!({ "name": "scratch", "emptyDir": { "sizeLimit": "2Gi" } })];
    let mut scratch = Vec::from(
        ["/tmp", "/var/tmp"].map(|inside| json!({ "name": "scratch", "mountPath": inside })),
    );
    if spec.scratch_home {
        volumes.push(json!({ "name": "home", "emptyDir": { "sizeLimit": "2Gi" } }));
        scratch.push(json!({ "name": "home", "mountPath": HOME }));
    }
    let own = spec.mounts.iter().map(|mount| {
        json!({ "name": "bot", "subPath": mount.path, "mountPath": mount.inside, "readOnly": mount.read_only })
    });
    let mut affinity = Value::Null;
    if let Some(bot) = spec.bot {
        volumes.push(
            json!({ "name": "bot", "persistentVolumeClaim": { "claimName": naming.volume(bot) } }),
        );
        // The volume is on one node at a time. A bot's first pod matches itself and may go anywhere.
        affinity = json!({ "podAffinity": { "requiredDuringSchedulingIgnoredDuringExecution": [{
            "labelSelector": { "matchLabels": labels },
            "topologyKey": "kubernetes.io/hostname",
        }] } });
    }
    from_value(json!({
        "metadata": { "name": name, "labels": labels },
        "spec": {
            "restartPolicy": "Never",
            "terminationGracePeriodSeconds": 1,
            "hostname": "workspace",
            "automountServiceAccountToken": false,
            "enableServiceLinks": false,
            // The gateway resolves names. This way a lookup fails at once.
            "dnsPolicy": "None",
            "dnsConfig": { "nameservers": ["127.0.0.1"] },
            "affinity": affinity,
            // The guest program runs on no other CPU than the server's.
            "nodeSelector": { "kubernetes.io/arch": architecture() },
            "securityContext": {
                "runAsNonRoot": true,
                "runAsUser": USER,
                "runAsGroup": USER,
                "fsGroup": USER,
                "fsGroupChangePolicy": "OnRootMismatch",
                "seccompProfile": { "type": "RuntimeDefault" },
            },
            "volumes": volumes,
            "containers": [{
                "name": CONTAINER,
                "image": spec.image,
                "command": INIT,
                // The first process prints nothing, so this is the runtime's reason for a failed start.
                "terminationMessagePolicy": "FallbackToLogsOnError",
                "workingDir": "/",
                "resources": resources(spec.limits),
                "volumeMounts": scratch.into_iter().chain(own).collect::<Vec<_>>(),
                "securityContext": {
                    "allowPrivilegeEscalation": false,
                    "readOnlyRootFilesystem": true,
                    "capabilities": { "drop": ["ALL"] },
                },
            }],
        },
    }))
}

/// Without requests of its own, a pod would reserve all that its limits allow. A pod cannot ask
/// for a limit on processes: that is the kubelet's `podPidsLimit`.
fn resources(limits: Limits) -> Value {
    let memory = limits.memory_mib.map(|mib| ("memory", format!("{mib}Mi")));
    let cpu = limits
        .cpus
        .map(|cpus| ("cpu", format!("{}m", (cpus * 1000.0).round())));
    let requested = limits
        .memory_mib
        .map_or(REQUESTED_MIB, |mib| mib.min(REQUESTED_MIB));
    json!({
        "requests": { "memory": format!("{requested}Mi"), "cpu": "20m" },
        "limits": memory.into_iter().chain(cpu).collect::<BTreeMap<_, _>>(),
    })
}
