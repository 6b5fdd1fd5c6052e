export { RESULT_OFFER, RESULT_PIECE, RESULT_WAIT_SECONDS } from "../../programs/contract.ts";
