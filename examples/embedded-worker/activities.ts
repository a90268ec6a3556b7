export async function assignTicket(team: string): Promise<string> {
  return `Assigned to ${team}`;
}
