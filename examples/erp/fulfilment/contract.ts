/** What the agent and the order worker share. */
export interface OrderRequest {
  customerEmail: string;
  sku: string;
  quantity: number;
}

export interface PlacedOrder {
  orderId: string;
  total: number;
}

export function getOrderTaskQueue(): string {
  return `${process.env.PERDURE_TASK_QUEUE || 'perdure'}-orders`;
}
