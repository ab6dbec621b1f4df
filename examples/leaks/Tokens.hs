-- | Leak: small ByteString slices that pin big buffers. Each session keeps a 16-byte token, and
-- with it the whole 32 kB message that the token came in. The cure is Data.ByteString.copy.
module Main (main) where

import Control.Monad (when)
import qualified Data.ByteString as Bytes
import Data.IORef
import Service

data Session = Session {user :: !Int, token :: Bytes.ByteString}

receive :: Request -> Bytes.ByteString
receive request = Bytes.replicate 32768 (fromIntegral request)

logIn :: IORef [Session] -> Request -> IO ()
logIn sessions request = do
  let header = Bytes.take 16 (receive request) -- the leak
  header `seq` modifyIORef' sessions (Session request header :)

main :: IO ()
main = do
  sessions <- newIORef []
  serve
    (\request -> when (request `mod` 200 == 0) (logIn sessions request))
    (readIORef sessions >>= print . sum . map (\s -> user s + Bytes.length (token s)))
