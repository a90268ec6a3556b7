import { defineAgent } from 'perdure';
import { exampleModel } from '../model';
import { issueRefund, planEmail, sendEmail } from './actions';
import { closeDatabase, openDatabase } from './database';
import { getFulfilmentReply } from './fulfilment/mock-rules';
import { bookShipment, placeOrder } from './fulfilment/tools';
import { supportRules } from './mock-rules';
import { getInvoice, getOrder, listProducts, searchProducts } from './tools';

const { model, notice } = exampleModel(supportRules);

export default [
  defineAgent({
    name: 'support',
    model,
    instructions:
      'You help the staff of an office supplier with orders, invoices, products and refunds. ' +
      'Take every fact from a tool, and say so when a tool finds nothing. Amounts are in US dollars. Be brief.',
    tools: [getOrder, getInvoice, listProducts, searchProducts, planEmail, sendEmail, issueRefund],
  }),
  defineAgent({
    name: 'fulfilment',
    model: exampleModel(getFulfilmentReply).model,
    instructions:
      'You place and ship orders for the staff of an office supplier. Take every fact from a tool. Be brief.',
    tools: [getOrder, searchProducts, bookShipment, placeOrder],
  }),
];

export function setup(): void {
  console.log(notice);
  openDatabase();
}

export function teardown(): void {
  closeDatabase();
}
