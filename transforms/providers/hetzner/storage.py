"""Hetzner Cloud volumes."""

from resettle.transforms.tables.storage import AtRest, Driver, Nature, StorageTable

# The Secret that the node plugin is given holds the LUKS passphrase.
_VOLUME = Driver(
    "a Hetzner volume",
    Nature.DISK,
    ("csi.hetzner.cloud",),
    at_rest=AtRest.ON_REQUEST,
    own_keys=("csi.storage.k8s.io/node-publish-secret-name", "nodepublishsecretref"),
)

# No default class: on k3s it may as well be local-path.
STORAGE = StorageTable(drivers=(_VOLUME,), classes={"hcloud-volumes": _VOLUME})
