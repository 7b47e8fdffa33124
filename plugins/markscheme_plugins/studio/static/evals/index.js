export async function list() {}

export async function open() {}
