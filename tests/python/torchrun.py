"""torchrun.py PROGRAM [ARGUMENT...]: torchrun on two ranks.

The agent's store would listen on every interface, so this lends it one on loopback.
"""

import socket
import sys

from torch.distributed import TCPStore, run

listener = socket.create_server(("127.0.0.1", 0))
port = listener.getsockname()[1]
store = TCPStore(
    "127.0.0.1", port, is_master=True, multi_tenant=True, master_listen_fd=listener.detach()
)
run.main(["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}", *sys.argv[1:]])
