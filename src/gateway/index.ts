export { anyOf, apiKeys, jwt, type ApiKey, type JwtOptions } from './credentials';
export { createGateway, type Gateway } from './gateway';
export { scopedId } from './ids';
export type { ConsoleOptions, GatewayOptions, Limits } from './options';
export type { Authenticate, Identity, Principal, Right } from './principal';
export type { ProblemCode } from './problem';
export { serveGateway, type GatewayServer, type ServeOptions } from './server';
