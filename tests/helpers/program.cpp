#include "cli/invocation.hpp"

// The library refers to it, though the tests have a main of their own.
const penstock::Program penstock::program{"run-tests", "", "", nullptr};
