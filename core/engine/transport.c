#include "core/engine/transport.h"

const struct pgs_transport *_Atomic pgs_transport;
