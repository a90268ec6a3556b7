import { CreateBucketCommand, paginateListObjectsV2, S3Client } from '@aws-sdk/client-s3';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer, type AddressInfo } from 'node:net';
import { devNull, tmpdir } from 'node:os';
import path from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';

const BUCKET = 'perdure-test';
const REGION = 'us-east-1';
const CREDENTIALS = { accessKeyId: 'test-access-key', secretAccessKey: 'test-secret-key' };
const START_TIMEOUT_MS = 90_000;
const PORT_FLAGS = ['s3', 'master', 'volume', 'filer'].flatMap((name) => [
  `${name}.port`,
  `${name}.port.grpc`,
]);

async function findFreePorts(count) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => server[Symbol.asyncDispose]()));
  return ports;
}

/** Starts `weed` on loopback, with one bucket. With `env`, the AWS SDK looks nothing up. Call `stop` at the end. */
export async function startSeaweedFs() {
  const directory = await mkdtemp(path.join(tmpdir(), 'seaweedfs-'));
  const credentials = [{ accessKey: CREDENTIALS.accessKeyId, secretKey: CREDENTIALS.secretAccessKey }];
  const identities = [{ name: 'test', credentials, actions: ['Admin', 'Read', 'Write', 'List'] }];
  await writeFile(path.join(directory, 's3.json'), JSON.stringify({ identities }));
  const ports = await findFreePorts(PORT_FLAGS.length);
  const flags = [
    ...PORT_FLAGS.map((flag, index) => `-${flag}=${ports[index]}`),
    ...['-ip=127.0.0.1', '-ip.bind=127.0.0.1', `-dir=${directory}`, '-master.telemetry=false'],
    ...['-master.raftHashicorp', '-master.volumeSizeLimitMB=256', '-volume.max=32', '-volume.minFreeSpace=0'],
    ...['-s3', '-s3.config=s3.json', '-s3.port.iceberg=0'],
    ...['s3', 'filer'].map((name) => `-${name}.localSocket=${path.join(directory, `${name}.sock`)}`),
  ];
  const child = spawn('weed', ['server', ...flags], { cwd: directory, stdio: ['ignore', 'ignore', 'pipe'] });
  let output = '';
  child.stderr.on('data', (data) => (output = (output + data).slice(-4_000)));
  const endpoint = `http://localhost:${ports[0]}`;
  const client = new S3Client({ endpoint, region: REGION, credentials: CREDENTIALS, forcePathStyle: true });
  const stop = async () => {
    client.destroy();
    if (child.pid && child.kill('SIGKILL')) await once(child, 'exit');
    await rm(directory, { recursive: true, force: true });
  };
  const createBucket = () => client.send(new CreateBucketCommand({ Bucket: BUCKET }));
  try {
    await once(child, 'spawn');
    const deadline = Date.now() + START_TIMEOUT_MS;
    while (!(await createBucket().catch(() => delay(250))))
      if (child.exitCode !== null || Date.now() > deadline) throw new Error(`weed did not start:\n${output}`);
  } catch (cause) {
    await stop();
    throw new Error('This test needs weed (SeaweedFS) on PATH. See CONTRIBUTING.md.', { cause });
  }
  return {
    bucket: BUCKET,
    env: {
      AWS_ENDPOINT_URL_S3: endpoint,
      AWS_REGION: REGION,
      AWS_ACCESS_KEY_ID: CREDENTIALS.accessKeyId,
      AWS_SECRET_ACCESS_KEY: CREDENTIALS.secretAccessKey,
      AWS_PROFILE: '',
      AWS_CONFIG_FILE: devNull,
      AWS_SHARED_CREDENTIALS_FILE: devNull,
      AWS_EC2_METADATA_DISABLED: 'true',
    },
    async listKeys(prefix) {
      const pages = await Array.fromAsync(
        paginateListObjectsV2({ client }, { Bucket: BUCKET, Prefix: prefix }),
      );
      return pages.flatMap(({ Contents = [] }) => Contents.map(({ Key }) => Key));
    },
    stop,
  };
}
