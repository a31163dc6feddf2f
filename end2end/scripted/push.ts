// A Web Push service with one subscriber. It checks VAPID (RFC 8292) and decrypts (RFC 8291).
import { createDecipheriv, createECDH, createPublicKey, hkdfSync, randomBytes, verify } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { type Listener, listen, sendJson } from "./loopback.ts";

export interface Pushed {
  /** The key that signed it, in URL-safe base64. */
  key: string;
  /** The contact that the sender gave. */
  subject: string;
  payload: { title: string; body: string; chat?: string };
}

export interface PushService extends Listener {
  /** As a browser's `PushSubscription.toJSON()` gives it. */
  subscription: { endpoint: string; keys: { p256dh: string; auth: string } };
  /** The messages that passed every check. */
  received: Pushed[];
  /** From now on the subscription is gone, and messages get 410. */
  expire(): void;
  /** While it is set, messages get 403 with this reason, as from Apple. */
  refusal?: string;
}

export async function startPushService(): Promise<PushService> {
  const subscriber = createECDH("prime256v1");
  const [publicKey, auth] = [subscriber.generateKeys(), randomBytes(16)];
  const received: Pushed[] = [];
  let status = 201;

  function decrypt(body: Buffer): string {
    const salt = body.subarray(0, 16);
    const sender = body.subarray(21, 21 + body.readUInt8(20));
    const record = body.subarray(21 + sender.length);
    const info = Buffer.concat([Buffer.from("WebPush: info\0"), publicKey, sender]);
    const material = Buffer.from(hkdfSync("sha256", subscriber.computeSecret(sender), auth, info, 32));
    const derive = (name: string, bytes: number): Buffer =>
      Buffer.from(hkdfSync("sha256", material, salt, `Content-Encoding: ${name}\0`, bytes));
    const decipher = createDecipheriv("aes-128-gcm", derive("aes128gcm", 16), derive("nonce", 12));
    decipher.setAuthTag(record.subarray(-16));
    const padded = Buffer.concat([decipher.update(record.subarray(0, -16)), decipher.final()]);
    return padded.subarray(0, padded.lastIndexOf(2)).toString();
  }

  const listener: Listener = await listen(async (request, response) => {
    const { authorization = "", ttl, "content-encoding": encoding } = request.headers;
    if (encoding !== "aes128gcm" || ttl === undefined) throw new Error("Content-Encoding or TTL is wrong.");
    const sender = checkVapid(authorization, listener.url);
    if (service.refusal) return sendJson(response, 403, { reason: service.refusal });
    received.push({ ...sender, payload: JSON.parse(decrypt(await buffer(request))) });
    response.writeHead(status).end();
  });
  const keys = { p256dh: publicKey.toString("base64url"), auth: auth.toString("base64url") };
  const service: PushService = {
    ...listener,
    subscription: { endpoint: `${listener.url}/subscriber`, keys },
    received,
    expire() {
      status = 410;
    },
  };
  return service;
}

function checkVapid(authorization: string, origin: string): Omit<Pushed, "payload"> {
  const [, header = "", claims = "", signature = "", key = ""] =
    /^vapid t=([\w-]+)\.([\w-]+)\.([\w-]+), ?k=([\w-]+)$/.exec(authorization) ?? [];
  const point = Buffer.from(key, "base64url");
  const [x, y] = [point.subarray(1, 33).toString("base64url"), point.subarray(33).toString("base64url")];
  const signer = createPublicKey({ format: "jwk", key: { kty: "EC", crv: "P-256", x, y } });
  const signed = Buffer.from(`${header}.${claims}`);
  if (
    !verify("sha256", signed, { key: signer, dsaEncoding: "ieee-p1363" }, Buffer.from(signature, "base64url"))
  ) {
    throw new Error("The VAPID signature is wrong.");
  }
  const { aud, exp, sub } = JSON.parse(Buffer.from(claims, "base64url").toString());
  const hoursLeft = (exp * 1000 - Date.now()) / 3_600_000;
  if (aud !== origin || !(hoursLeft > 0 && hoursLeft <= 24) || !/^(mailto|https):/.test(sub)) {
    throw new Error(`The VAPID claims are wrong: ${JSON.stringify({ aud, exp, sub })}`);
  }
  return { key, subject: sub };
}
