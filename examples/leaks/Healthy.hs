-- | No leak: each of the other examples, cured, beside a large table that the program needs.
module Main (main) where

import Control.Concurrent
import Control.Monad (forever, replicateM_)
import qualified Data.ByteString.Char8 as Bytes
import Data.IORef
import qualified Data.Map.Strict as Map
import Service

data Account = Account {balance :: !Int, token :: !Bytes.ByteString}

type Accounts = Map.Map Int Account

deposit :: Request -> Accounts -> Accounts
deposit request = Map.alter (Just . maybe opened credit) (request `mod` 20000)
  where
    opened = Account request (Bytes.copy (Bytes.take 16 message))
    message = Bytes.pack (show request) <> Bytes.replicate 4096 ' '
    credit account = account {balance = balance account + request}

main :: IO ()
main = do
  accounts <- newIORef Map.empty
  total <- newIORef (0 :: Int)
  jobs <- newEmptyMVar
  replicateM_ 8 . forkIO . forever $ takeMVar jobs >>= \job -> atomicModifyIORef' total (\n -> (n + job, ()))
  serve (\request -> modifyIORef' accounts (deposit request) >> putMVar jobs request) $ do
    readIORef accounts >>= print . sum . fmap (\a -> balance a + Bytes.length (token a))
    readIORef total >>= print
