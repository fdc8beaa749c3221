// Calls beliefd through a client that is generated from the .proto as the program starts.
//
//   npm install && node track.js localhost:50051 "a cheap hotel in the north" "with parking"
import { randomUUID } from "node:crypto";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

import grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";
import { getProtoPath } from "google-proto-files";

const includeDirs = [fileURLToPath(new URL("../../protos", import.meta.url)), dirname(getProtoPath())];
const definition = loadSync("beliefd/v1/tracker.proto", { includeDirs, defaults: true, enums: String });
const { Tracker } = grpc.loadPackageDefinition(definition).beliefd.v1;

// Each turn has a request id, so gRPC may safely send it again. Calls rotate over all of a name's addresses.
const retryPolicy = {
  maxAttempts: 5,
  initialBackoff: "0.2s",
  maxBackoff: "2s",
  backoffMultiplier: 2,
  retryableStatusCodes: ["UNAVAILABLE", "RESOURCE_EXHAUSTED"],
};
const serviceConfig = {
  loadBalancingConfig: [{ round_robin: {} }],
  methodConfig: [{ name: [{ service: "beliefd.v1.Tracker" }], retryPolicy, timeout: "30s" }],
};

const [address = "localhost:50051", ...utterances] = process.argv.slice(2);
const client = new Tracker(address, grpc.credentials.createInsecure(), {
  "grpc.service_config": JSON.stringify(serviceConfig),
  "grpc.keepalive_time_ms": 10_000, // notices a replica whose machine has died
  "grpc.keepalive_timeout_ms": 5_000,
});
const track = promisify(client.track.bind(client));
const metadata = new grpc.Metadata();
if (process.env.BELIEFD_TOKEN) metadata.set("authorization", `Bearer ${process.env.BELIEFD_TOKEN}`);

const sessionId = randomUUID();
try {
  for (const [turnIndex, userUtterance] of utterances.entries()) {
    const turn = await track({ sessionId, userUtterance, turnIndex, requestId: randomUUID() }, metadata);
    const state = Object.fromEntries(turn.beliefs.map(({ slot, value }) => [slot, value]));
    const names = turn.lookups.flatMap(({ rows }) => rows.map((row) => row.fields.name?.stringValue));
    console.log(JSON.stringify({ state, names }));
  }
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  client.close();
}
