import json

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

ACCOUNT = "reader@shop.iam.gserviceaccount.com"


def write_key(file, token_uri):
    """A service account's key, which is traded for tokens at this address and no other."""
    private = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    key = {"type": "service_account", "project_id": "shop", "client_email": ACCOUNT}
    key |= {"client_id": "1", "private_key_id": "1", "private_key": private.decode()}
    file.write_text(json.dumps(key | {"token_uri": token_uri}))
    return str(file)
