// Wraps the unchanged worker in workerd, where its fetch reaches nothing, and gives it Access's keys.
import worker from "./worker.js";

export default {
  /**
   * @param {Request} request
   * @param {Record<string, string>} env
   * @returns {Promise<Response>}
   */
  fetch(request, env) {
    globalThis.fetch = async (url) =>
      url === `https://${env.ACCESS_DOMAIN}/cdn-cgi/access/certs` ? new Response(env.TEST_KEYS) : Response.error();
    return worker.fetch(request, env);
  },
};
